-- How step.lua gives a case to a model of images. The input is [B, H, W, C].
return {
  input = function(case)
    return { height = case.input:size(2), width = case.input:size(3), channels = 3 }
  end,
  hidden = function(model, case)
    return model:tokens({ pixels = case.input })
  end,
}
