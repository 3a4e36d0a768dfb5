-- Kernel densities and t-SNE, which the engine computes in double.
local ffi = require("ffi")
local C = require("halfmoon.engine.library")
local create = require("halfmoon.engine.create")
local errors = require("halfmoon.engine.errors")
local handles = require("halfmoon.engine.handles")
local names = require("halfmoon.engine.names")
local random = require("halfmoon.engine.random")

local density = {}

---The finite numbers of a tensor or a list. A list keeps its double precision.
---@param what string
---@param values any
---@return any values from index 0
---@return integer count
local function finite_doubles(what, values)
  local doubles, count
  if handles.is_tensor(values) then
    doubles, count = create.doubles(values)
  elseif type(values) == "table" then
    doubles, count = ffi.new("double[?]", #values), #values
    for i = 1, count do
      errors.expect(("%s: value %d"):format(what, i), values[i], "number")
      doubles[i - 1] = values[i]
    end
  else
    errors.raise("%s must be a tensor or a list of numbers, got %s", what, type(values))
  end
  for i = 0, count - 1 do
    if not (math.abs(doubles[i]) < math.huge) then
      errors.raise("%s: value %d is %s", what, i + 1, doubles[i])
    end
  end
  return doubles, count
end

---@return hm.Tensor
local function tensor_of(doubles, shape)
  local tensor = create.zeros(shape)
  errors.check(C.hm_tensor_write(handles.pointer(tensor), doubles))
  return tensor
end

-- The bandwidth is the unbiased standard deviation times (n * this) ^ (-1/5).
local RULES = { scott = 1, silverman = 3 / 4 }

---@return number
local function bandwidth_by(rule, x, n)
  local share, mean, squares = names.pick("bandwidth rule", RULES, rule), 0, 0
  for i = 0, n - 1 do -- Welford's update, under which equal values give exactly 0
    local offset = x[i] - mean
    mean = mean + offset / (i + 1)
    squares = squares + offset * (x[i] - mean)
  end
  if squares == 0 then
    errors.raise("kde: the rule '%s' needs two different values; give a number as the bandwidth", rule)
  end
  return math.sqrt(squares / (n - 1)) * (n * share) ^ -0.2
end

---The Gaussian kernel density of `x` on `grid`.
---@param x hm.Tensor|number[]
---@param grid hm.Tensor|number[]
---@param bandwidth? number|"scott"|"silverman" the kernel's standard deviation, or a rule for it
---@return any density a tensor or a list, as `grid` is
---@return number bandwidth
function density.kde(x, grid, bandwidth)
  local values, n = finite_doubles("kde: 'x'", x)
  local places, points = finite_doubles("kde: 'grid'", grid)
  if type(bandwidth) ~= "number" then
    bandwidth = bandwidth_by(bandwidth or "scott", values, n)
  end
  local found = ffi.new("double[?]", points)
  errors.check(C.hm_kde(values, n, bandwidth, places, points, found))
  if handles.is_tensor(grid) then
    return tensor_of(found, grid:size()), bandwidth
  end
  local list = {}
  for i = 1, points do
    list[i] = found[i - 1]
  end
  return list, bandwidth
end

local TSNE_OPTIONS = { perplexity = true, iterations = true, seed = true, start = true }
local MOST_ITERATIONS = 100000

---Places the rows of `x` in a plane, so that neighbours stay neighbours.
---@param x hm.Tensor [N, D]
---@param options? { perplexity: number?, iterations: integer?, seed: integer?, start: hm.Tensor? }
---@return hm.Tensor places [N, 2]
---@return number divergence
function density.tsne(x, options)
  options = options or {}
  errors.expect("tsne: the options", options, "table")
  for _, key in ipairs(names.sorted(options)) do
    names.pick("option of tsne", TSNE_OPTIONS, key)
  end
  if not (handles.is_tensor(x) and x:dim() == 2 and x:numel() > 0) then
    errors.raise(
      "tsne: 'x' must have shape [N, D], got %s",
      handles.is_tensor(x) and x:shape_text() or type(x)
    )
  end
  local values, n = finite_doubles("tsne: 'x'", x), x:size(1)
  local perplexity, iterations =
    options.perplexity or math.max(math.min(30, (n - 1) / 3), 1), options.iterations or 750
  errors.expect("tsne: 'perplexity'", perplexity, "number")
  errors.expect_count("tsne: 'iterations'", iterations, 0)
  local start = options.start or random.with(options.seed or 1, "tsne", 0, random.randn, n, 2) * 1e-4
  if iterations > MOST_ITERATIONS then
    errors.raise("tsne: 'iterations' is at most %d, got %g", MOST_ITERATIONS, iterations)
  elseif not (handles.is_tensor(start) and start:has_shape({ n, 2 })) then
    errors.raise("tsne: 'start' must be a tensor of shape [%d, 2]", n)
  end
  ---@type any
  local fit = ffi.new("hm_tsne_fit", perplexity, iterations)
  local places = finite_doubles("tsne: 'start'", start)
  errors.check(C.hm_tsne(fit, values, n, x:size(2), places))
  return tensor_of(places, { n, 2 }), fit.divergence
end

return density
