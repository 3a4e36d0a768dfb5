-- Yahoo! Answers, as CSV files of class, title, question and best answer, or as USB's JSON.
return {
  about = "1,460,000 questions with their answers, 10 classes",
  credit = "Yahoo! Webscope; X. Zhang, J. Zhao and Y. LeCun, 2015",
  source = "https://drive.google.com/uc?export=download&id=0Bz8a_Dbh9Qhbd2JNdDBsQUdocVU",
  modality = "text",
  files = { { "yahoo_answers_csv.tar.gz", "yahoo_answers_csv", "yahoo_answers" } },
  rows = 1460000,
  escaped = true,
}
