-- AG News, as CSV files of class, title and description, or as USB's JSON.
return {
  about = "127,600 news items, 4 classes",
  credit = "A. Gulli; X. Zhang, J. Zhao and Y. LeCun, 2015; for non-commercial use",
  source = "https://github.com/mhjabreel/CharCnn_Keras/tree/master/data/ag_news_csv",
  modality = "text",
  files = { { "ag_news_csv.tar.gz", "ag_news_csv", "ag_news", "ag_news_csv-subset.tar.gz" } },
  rows = 127600,
  classes = { "World", "Sports", "Business", "Sci/Tech" },
}
