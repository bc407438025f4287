CREATE TABLE rides (city String, fare UInt64, tip UInt64) ENGINE = MergeTree ORDER BY city;
CREATE TABLE totals (city String, fare UInt64) ENGINE = SummingMergeTree ORDER BY city;
CREATE MATERIALIZED VIEW totals_mv TO totals AS
SELECT city, sum(fare) AS fare FROM rides GROUP BY city;
