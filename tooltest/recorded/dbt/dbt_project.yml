name: shop
profile: shop
flags:
  send_anonymous_usage_stats: false
on-run-start:
  - CREATE TABLE IF NOT EXISTS events (id UInt64, day Date, kind String) ENGINE = MergeTree ORDER BY id
