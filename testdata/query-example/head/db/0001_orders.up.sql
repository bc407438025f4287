CREATE DATABASE shop;

CREATE TABLE shop.orders (id UInt64, country String, amount UInt64, at DateTime)
ENGINE = MergeTree ORDER BY (country, at);
