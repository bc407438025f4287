schema: recording
queries: queries.sql
