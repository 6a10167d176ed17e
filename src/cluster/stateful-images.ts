/** Programs that hold state or vote in a quorum, by a word of their image's name. */
const STATEFUL = new Set(
  `activemq aerospike arangodb artemis beanstalkd cassandra ceph citus clickhouse cockroach cockroachdb consul couchbase
  couchdb crate db2 dgraph dragonfly dragonflydb elasticsearch emqx etcd eventstore firebird foundationdb galera garnet
  hazelcast hivemq ignite influxdb kafka keydb loki mariadb meilisearch memcached milvus minio mongo mongod mongodb
  mosquitto mssql mysql nats neo4j nsq nsqd opensearch orientdb patroni percona pgvector postgis postgres postgresql
  prometheus pulsar qdrant questdb rabbitmq ravendb redis redpanda rethinkdb rqlite scylla scylladb seaweedfs solr spilo
  surrealdb tarantool tidb tikv timescaledb typesense valkey varnish vault vernemq victoriametrics weaviate yugabyte
  zookeeper`.split(/\s+/),
);

/** Last words that mark a stateless companion, as in `redis-exporter`. */
const COMPANIONS = new Set(["exporter", "express", "commander", "ui", "admin"]);

/** Vendors whose image's own name says nothing, as in `mssql/server`. */
const GENERIC_NAMES = new Set(["server", "database", "community", "enterprise"]);

/** The database, cache or broker that an image runs, if it is a well-known one. */
export function statefulProgram(image: string): string | undefined {
  const path = image
    .toLowerCase()
    .replace(/@.*$/, "")
    .replace(/:[^/]*$/, "")
    .split("/");
  const name = path.at(-1)!;
  const words = (GENERIC_NAMES.has(name) ? path.slice(-2).join("-") : name).split(/[-_.]/);
  if (COMPANIONS.has(words.at(-1)!)) return undefined;
  return words.flatMap((word) => [word, word.replace(/\d+$/, "")]).find((word) => STATEFUL.has(word));
}
