{{ config(materialized='incremental', order_by='day', unique_key='day') }}
SELECT day, count() AS total FROM events
{% if is_incremental() %}WHERE day >= (SELECT max(day) FROM {{ this }}){% endif %}
GROUP BY day
