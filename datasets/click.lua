-- Click_prediction_small. Its identifiers are categories declared as numbers.
return {
  about = "39,948 search advertisements, 2 classes",
  credit = "Tencent, for KDD Cup 2012, track 2",
  source = "https://openml.org/data/v1/download/184157/Click_prediction_small.arff",
  files = { { "Click_prediction_small.arff" } },
  rows = 39948,
  columns = 12,
  -- Re-exports drop url_hash and query_id, and move the label to the end as "class".
  label = function(headers)
    return headers[1] == "click" and 1 or -1
  end,
  categorical = function(headers)
    local identifiers = {}
    for column, header in ipairs(headers) do
      identifiers[#identifiers + 1] = (header:find("_id$") or header == "url_hash") and column or nil
    end
    return identifiers
  end,
}
