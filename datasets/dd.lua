-- DD, from TUDataset (Morris et al., 2020).
return {
  about = "1,178 large proteins, 2 classes",
  credit = "Dobson and Doig, 2003; TUDataset",
  source = "https://www.chrsmrrs.com/graphkerneldatasets/DD.zip",
  modality = "graph",
  files = { { "DD.zip", "DD" } },
  graphs = 1178,
  nodes = 334925,
  edges = 843046,
}
