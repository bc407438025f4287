// A program's own runner, with a ledger of its own, gzip, a session and parameters.
import { createClient } from '@clickhouse/client'

/**
 * @param {string} columns
 * @param {string} group
 * @returns {string}
 */
function queue(columns, group) {
  return `CREATE TABLE queue ON CLUSTER main (${columns})
ENGINE = Kafka('kafka.invalid:9092', 'events', '${group}', 'JSONEachRow')`
}

/** @type {string[][]} */
const migrations = [
  [
    `CREATE TABLE events ON CLUSTER main (id UInt64, kind String)
ENGINE = ReplicatedMergeTree('/tables/{shard}/events', '{replica}') ORDER BY id`,
    queue('id UInt64, kind String', 'ingest'),
    'CREATE MATERIALIZED VIEW events_mv ON CLUSTER main TO events AS SELECT id, kind FROM queue',
  ],
  // Harmless: the queue is replaced, and keeps its group.
  ['DROP TABLE queue ON CLUSTER main SYNC', queue('id UInt64, kind String, unused String', 'ingest')],
  // Harmful: under a new group it reads the topic again.
  ['DROP TABLE queue ON CLUSTER main SYNC', queue('id UInt64, kind String, unused String', 'ingest-v2')],
]

const client = createClient({
  url: process.env.CLICKHOUSE_URL,
  session_id: 'migrate',
  compression: { request: true, response: true },
})
await client.command({ query: 'SET alter_sync = 2' })
await client.command({ query: 'CREATE TABLE IF NOT EXISTS applied (step UInt32) ENGINE = MergeTree ORDER BY step' })
for (const [step, statements] of migrations.slice(0, Number(process.env.STAGE)).entries()) {
  const found = await client.query({
    query: 'SELECT step FROM applied WHERE step = {step:UInt32}',
    query_params: { step },
    format: 'JSONEachRow',
  })
  if ((await found.json()).length === 0) {
    for (const query of statements) {
      await client.command({ query })
    }
    await client.insert({ table: 'applied', values: [{ step }], format: 'JSONEachRow' })
  }
}
await client.close()
