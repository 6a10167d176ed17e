-- Every snapshot counts each node's rollups of the last days.
CREATE INDEX rollups_by_node ON rollups (node_id, at);
