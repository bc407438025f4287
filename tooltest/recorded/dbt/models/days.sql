{{ config(materialized='view') }}
SELECT day FROM {{ ref('daily') }}
