-- MUTAG, from TUDataset (Morris et al., 2020).
return {
  about = "188 molecules, 2 classes",
  credit = "Debnath et al., 1991; TUDataset",
  source = "https://www.chrsmrrs.com/graphkerneldatasets/MUTAG.zip",
  modality = "graph",
  files = { { "MUTAG.zip", "MUTAG" } },
  graphs = 188,
  nodes = 3371,
  edges = 3721,
}
