import { STACK_LABEL } from "./labels.js";
import type { Service } from "./snapshot.js";

const wordSet = (words: string): Set<string> => new Set(words.split(/\s+/));

/** Programs that hold state or vote in a quorum, by a word of their image's name. */
const STATEFUL = wordSet(
  `activemq aerospike alertmanager arangodb artemis beanstalkd cassandra ceph citus clickhouse cockroach cockroachdb
  consul couchbase couchdb crate db2 dgraph dragonfly dragonflydb elasticsearch emqx etcd eventstore ferretdb firebird
  foundationdb galera garnet gnatsd graphite hazelcast hbase hivemq ignite infinispan influxdb kafka keydb kvrocks loki
  manticore mariadb meilisearch memcache memcached memgraph milvus mimir minio mongo mongod mongodb mosquitto mssql mysql
  namenode datanode nats neo4j nsq nsqd openbao openldap opensearch orientdb patroni percona pgvector postgis postgres
  postgresql prometheus pulsar pushgateway pxc qdrant questdb rabbit rabbitmq ravendb redis redpanda rethinkdb riak
  rqlite scylla scylladb seaweedfs solr spilo sqlserver stolon surrealdb tarantool tidb tikv timescaledb typesense valkey
  varnish vault vernemq victoriametrics weaviate yugabyte zookeeper`,
);

/** Last words that mark a stateless companion, as in `redis-exporter`. */
const COMPANIONS = wordSet("exporter express commander ui webui gui admin dashboards discovery provider reloader");

/** Vendors whose image's own name says nothing, as in `mssql/server`. */
const GENERIC_NAMES = wordSet("server database community enterprise");

/** Words that only say which member of a cluster this is, as in `db-replica-2`. */
const MEMBERS = wordSet("master primary leader slave replica secondary standby follower node server cluster seed");

const wordsOf = (name: string): string[] => name.toLowerCase().split(/[-_.]/);
const withoutNumber = (word: string): string => word.replace(/\d+$/, "");

function imageWords(image: string): string[] {
  const path = image
    .replace(/@.*$/, "")
    .replace(/:[^/]*$/, "")
    .split("/");
  const name = path.at(-1)!;
  return wordsOf(GENERIC_NAMES.has(name.toLowerCase()) ? path.slice(-2).join("-") : name);
}

/** The database, cache or broker that an image runs, if it is a well-known one. */
export function statefulProgram(image: string): string | undefined {
  const words = imageWords(image);
  if (COMPANIONS.has(words.at(-1)!)) return undefined;
  // Two words may be one name, as in `victoria-metrics`.
  const spellings = words.flatMap((word, index) => [word, withoutNumber(word), word + (words[index + 1] ?? "")]);
  return spellings.find((word) => STATEFUL.has(word));
}

/** Only a name's last word says what a thing is: `user-db` is a database, and `kafka-consumer` is no broker. */
function kindNamed(words: string[]): string | undefined {
  const noun = words.map(withoutNumber).findLast((word) => word !== "" && !MEMBERS.has(word)) ?? "";
  if (STATEFUL.has(noun)) return noun;
  if (/(db|database)$|^pg(sql)?$/.test(noun)) return "a database";
  return noun === "cache" ? "a cache" : undefined;
}

/** Why a service seems to hold state. An image of the owner's own making gives itself away only by names. */
export function whyStateful({ name, image, labels }: Service): string | undefined {
  if (image === undefined) return undefined;
  const program = statefulProgram(image);
  if (program) return `runs ${program}, which holds state or votes in a quorum`;
  if (COMPANIONS.has(imageWords(image).at(-1)!)) return undefined;
  const stack = `${labels[STACK_LABEL] ?? ""}_`;
  const ownName = name.startsWith(stack) ? name.slice(stack.length) : name;
  const kind = kindNamed(imageWords(image)) ?? kindNamed(wordsOf(ownName));
  return kind && `named like ${kind}, so it may hold state`;
}
