-- PROTEINS, from TUDataset (Morris et al., 2020).
return {
  about = "1,113 proteins, 2 classes",
  credit = "Borgwardt et al., 2005, and Dobson and Doig, 2003; TUDataset",
  source = "https://www.chrsmrrs.com/graphkerneldatasets/PROTEINS.zip",
  modality = "graph",
  files = { { "PROTEINS.zip", "PROTEINS" } },
  graphs = 1113,
  nodes = 43471,
  edges = 81044,
}
