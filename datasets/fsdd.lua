-- The Free Spoken Digit Dataset: DIGIT_SPEAKER_TAKE.wav, with takes 0 to 4 as the test part.
return {
  about = "3,000 spoken digits from 6 speakers, 10 classes",
  credit = "Z. Jackson and contributors",
  licence = "CC BY-SA 4.0",
  source = "https://github.com/Jakobovski/free-spoken-digit-dataset",
  modality = "audio",
  files = {
    {
      "free-spoken-digit-dataset",
      "free-spoken-digit-dataset-master.zip",
      "fsdd.tar.gz",
      "fsdd",
      "recordings",
    },
  },
  in_names = { class = "^(%d)_", test = "_[0-4]%.%w+$" },
  rows = 3000,
}
