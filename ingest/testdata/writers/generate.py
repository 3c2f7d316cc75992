"""Writes one small graph with each library's default settings. Run it in this directory."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse
from pyarrow import feather

EDGES = [("a", "b", 3.0), ("a", "c", 0.5), ("b", "c", 2.0), ("c", "a", 1.0), ("c", "d", 4.0)]

frame = pd.DataFrame(EDGES, columns=["source", "target", "weight"])
frame.to_csv("pandas.csv")
frame.to_json("pandas.json")
frame.to_json("pandas.jsonl", orient="records", lines=True)
frame.to_parquet("pandas.parquet")
pd.DataFrame(EDGES).to_csv("pandas-unnamed.csv")

table = pa.Table.from_pandas(frame)
pyarrow.csv.write_csv(table, "pyarrow.csv")
pq.write_table(table, "pyarrow.parquet")
pq.write_to_dataset(table, "pyarrow-dataset", ["source"], basename_template="{i}.parquet")
feather.write_feather(table, "pyarrow.feather")
lists = {"src": [0, 1, 2, 3], "dst": [[1, 2], [2], [0, 3], []], "year": [2020, 2021, 2022, 2023]}
pq.write_table(pa.table(lists), "pyarrow-lists.parquet")
structs = {"src": [0], "dst": [{"id": 1}], "year": [2020]}
pq.write_table(pa.table(structs), "pyarrow-struct.parquet")

graph = nx.DiGraph()
graph.add_weighted_edges_from(EDGES)
nx.write_edgelist(graph, "networkx.edgelist")
nx.write_weighted_edgelist(graph, "networkx-weighted.edgelist")
nx.write_adjlist(graph, "networkx.adjlist")
nx.write_multiline_adjlist(graph, "networkx-multiline.adjlist")
nx.write_graphml(graph, "networkx.graphml")
nx.write_gexf(graph, "networkx.gexf")
nx.write_pajek(graph, "networkx.net")
nx.write_gml(graph, "networkx.gml")
nx.to_pandas_adjacency(graph).to_csv("pandas-matrix.csv")

other = igraph.Graph.TupleList(EDGES, directed=True, weights=True)
other.write_edgelist("igraph.edgelist")
other.write_ncol("igraph.ncol")
other.write_lgl("igraph.lgl")
other.write_graphml("igraph.graphml")
other.write_pajek("igraph.net")
other.write_dimacs("igraph.dimacs", 0, 3, "weight")
other.write_adjacency("igraph-matrix.txt")
other.write_dot("igraph.dot")
other.write_gml("igraph.gml")

dense = nx.to_numpy_array(graph)
scipy.io.mmwrite("scipy.mtx", scipy.sparse.coo_array(dense))
scipy.io.mmwrite("scipy-dense.mtx", dense)
scipy.io.mmwrite("scipy-unsigned.mtx", scipy.sparse.coo_array((dense > 0).astype(np.uint32)))
scipy.sparse.save_npz("scipy.npz", scipy.sparse.csr_array(dense))
np.savetxt("numpy.txt", dense)
