// Package cluster models what one server cannot show of a cluster: where replicated tables are
// registered in Keeper, and which statements reach a second node. It talks to no server.
//
// A Catalog follows the whole history, with the macros and default paths of the server's configuration, and says
// which statements a cluster would refuse. A table keeps its path through RENAME, EXCHANGE and DETACH. One that the
// change drops without SYNC holds it for eight more minutes; a drop in the base is taken to be over. Where the base
// shows that production takes such a statement, it is not refused. engine_test.go checks the refusals of paths
// against a real engine with ZooKeeper, and the rest follow ClickHouse's source.
//
// A Share lists the steps that miss the second node, so that the change can be rehearsed again without them.
// These reach it:
//
//   - a statement with ON CLUSTER, or one on definitions in a Replicated database or beside a Shared engine;
//   - an ALTER, TRUNCATE, DELETE, UPDATE or OPTIMIZE of a table that replicates to it, but for settings and comments;
//   - a copy that reads that node's rows and writes where they are found again, unless the table behind a
//     Distributed one is renamed while the rows are still queued;
//   - any statement on an object that the base declares without ON CLUSTER, since that is either on one node
//     or deployed on each.
package cluster
