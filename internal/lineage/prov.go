package lineage

// GraphName names the graph that holds lineage as PROV-O.
const GraphName = "urn:lodestone:lineage"
