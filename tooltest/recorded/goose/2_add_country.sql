-- +goose Up
ALTER TABLE events ADD COLUMN country String;
