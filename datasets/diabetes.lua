-- Pima Indians Diabetes. Missing measurements are written as 0, and are read as such.
return {
  about = "768 patients, 8 numbers, 2 classes",
  credit = "National Institute of Diabetes and Digestive and Kidney Diseases; V. Sigillito",
  licence = "Public",
  source = "https://openml.org/data/v1/download/37/diabetes.arff",
  files = { { "diabetes.arff", "dataset_37_diabetes.arff" } },
  rows = 768,
  columns = 9,
  sha256 = "4eddd5b2b64679e8888348e306520a393d6a28e1ddc9643cfb76fc5d912d6d40",
}
