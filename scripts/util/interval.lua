-- Means and their 95% intervals, by Student's t.
local interval = {}

---P(|T| < t), by the finite series for whole degrees of freedom (Abramowitz and Stegun, 26.7.3-4).
---@param t number
---@param freedom integer
---@return number
local function central_mass(t, freedom)
  local angle = math.atan(t / math.sqrt(freedom))
  local cosine, odd = math.cos(angle), freedom % 2
  local term, series = cosine ^ odd, 0
  for power = odd, freedom - 2, 2 do
    series, term = series + term, term * cosine ^ 2 * (power + 1) / (power + 2)
  end
  return odd == 1 and 2 / math.pi * (angle + math.sin(angle) * series) or math.sin(angle) * series
end

---The t that holds 95% of the mass between -t and t.
---@param freedom integer
---@return number
function interval.critical(freedom)
  local low, high = 0, 16
  for _ = 1, 50 do
    local middle = (low + high) / 2
    if central_mass(middle, freedom) < 0.95 then
      low = middle
    else
      high = middle
    end
  end
  return low
end

---@param values number[]
---@return number mean
---@return number? deviation the sample's; absent for one value
---@return number? margin half the width of the mean's interval
function interval.of(values)
  local n, total, squares = #values, 0, 0
  for _, value in ipairs(values) do
    total = total + value
  end
  if n < 2 then
    return total / n
  end
  for _, value in ipairs(values) do
    squares = squares + (value - total / n) ^ 2
  end
  local deviation = math.sqrt(squares / (n - 1))
  return total / n, deviation, interval.critical(n - 1) * deviation / math.sqrt(n)
end

return interval
