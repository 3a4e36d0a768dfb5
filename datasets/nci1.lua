-- NCI1, from TUDataset (Morris et al., 2020).
return {
  about = "4,110 molecules, 2 classes",
  credit = "Wale and Karypis, 2006; TUDataset",
  source = "https://www.chrsmrrs.com/graphkerneldatasets/NCI1.zip",
  modality = "graph",
  files = { { "NCI1.zip", "NCI1" } },
  graphs = 4110,
  nodes = 122747,
  edges = 132753,
}
