ALTER TABLE shop.orders RENAME COLUMN amount TO cents;
