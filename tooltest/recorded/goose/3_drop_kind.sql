-- +goose Up
ALTER TABLE events DROP COLUMN kind;
