ALTER TABLE events ADD COLUMN country String;
