{{ config(materialized='table', order_by='day') }}
{# The second stage adds a column, and the third drops one that the application reads. #}
{% set stage = env_var('STAGE') | int %}
SELECT day
    {%- if stage < 3 %}, count() AS total{% endif %}
    {%- if stage >= 2 %}, uniq(id) AS users{% endif %}
FROM events
GROUP BY day
