-- IMDB-BINARY, from TUDataset (Morris et al., 2020).
return {
  about = "1,000 networks of actors, 2 classes",
  credit = "Yanardag and Vishwanathan, 2015; TUDataset",
  source = "https://www.chrsmrrs.com/graphkerneldatasets/IMDB-BINARY.zip",
  modality = "graph",
  files = { { "IMDB-BINARY.zip", "IMDB-BINARY" } },
  graphs = 1000,
  nodes = 19773,
  edges = 96531,
}
