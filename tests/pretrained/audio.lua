-- How step.lua gives a case to a model of sounds. The input is [B, samples].
return {
  input = function(case)
    return { samples = case.input:size(2) }
  end,
  hidden = function(model, case)
    return model:states(case.input)
  end,
}
