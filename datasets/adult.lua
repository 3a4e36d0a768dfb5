-- Adult: both of UCI's files together, as DAST uses them. The second ends its labels in a full stop.
return {
  about = "48,842 census records, 6 numbers and 8 categories, 2 classes",
  credit = "R. Kohavi and B. Becker, UCI Machine Learning Repository",
  source = "https://archive.ics.uci.edu/ml/machine-learning-databases/adult/",
  files = { { "adult.data" }, { "adult.test" } },
  rows = 48842,
  columns = 15,
  sha256 = "4b73a16de3b96fc1f83196b80c0bdd55bb5d6c3d00ed06e21b326477c84f73a9",
  names = {
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education-num",
    "marital-status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital-gain",
    "capital-loss",
    "hours-per-week",
    "native-country",
    "income",
  },
  rename = function(label)
    return (label:gsub("%.$", ""))
  end,
}
