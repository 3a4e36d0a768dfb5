-- Yelp-5, as CSV files of stars and review, or as USB's JSON.
return {
  about = "700,000 reviews, 5 classes",
  credit = "Yelp; X. Zhang, J. Zhao and Y. LeCun, 2015",
  source = "https://drive.google.com/uc?export=download&id=0Bz8a_Dbh9QhbZlU4dXhHTFhZQU0",
  modality = "text",
  files = {
    { "yelp_review_full_csv.tar.gz", "yelp_review_full_csv", "yelp_review", "yelp_review_full-5k.csv" },
  },
  rows = 700000,
  escaped = true,
}
