-- The notes that go with every score on a copy that is not the published set.

---@param name string the set's
---@param difference? string how the copy differs, if it does
---@return string[]
return function(name, difference)
  return { difference and ("this is not the canonical %s: %s"):format(name, difference) or nil }
end
