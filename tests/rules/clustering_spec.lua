local hm = require("halfmoon")
local support = require("tests.support")

local close, fails = support.close, support.fails
local GOLDEN = support.golden("clustering")
local X = hm.tensor(GOLDEN.x)

-- The golden labels count from 0 by rising mean.
local function falling(labels)
  local label = hm.tensor(labels)
  return (label:max() + 1 - label):where(label:ge(0), 0)
end

local function rising_means(clusters)
  local means = {}
  for i, cluster in ipairs(clusters) do
    means[#clusters + 1 - i] = cluster.mean
  end
  return means
end

-- Ward by its definition: join the cheapest of all pairs. Returns the means, rising.
local function greedy_ward(values, count)
  local clusters = {}
  for i, value in ipairs(values) do
    clusters[i] = { mean = value, size = 1 }
  end
  while #clusters > count do
    local least, first, second = math.huge, 1, 2
    for i, p in ipairs(clusters) do
      for j = i + 1, #clusters do
        local q = clusters[j]
        local cost = p.size * q.size / (p.size + q.size) * (p.mean - q.mean) ^ 2
        if cost < least then
          least, first, second = cost, i, j
        end
      end
    end
    local a, b = clusters[first], table.remove(clusters, second)
    a.mean, a.size = (a.mean * a.size + b.mean * b.size) / (a.size + b.size), a.size + b.size
  end
  local means = rising_means(clusters)
  table.sort(means)
  return means
end

describe("hm.cluster", function()
  it("has scikit-learn's k-means and Ward clusters", function()
    for method, means in pairs({ kmeans = GOLDEN.kmeans.centers, ward = GOLDEN.ward.means }) do
      local label, clusters = hm.cluster(X, { method = method })
      close(label, falling(GOLDEN[method].labels), 0)
      close(rising_means(clusters), means, 1e-6)
      local top = X[label:eq(1)]
      close({ clusters[1].weight, 1e3 * clusters[1].variance }, { #top / 300, 1e3 * top:var(1, false) }, 2e-3)
    end
  end)

  it("has scikit-learn's DBSCAN clusters and noise", function()
    assert.equal(3, #GOLDEN.dbscan)
    for _, case in ipairs(GOLDEN.dbscan) do
      local label = hm.cluster(X, { method = "dbscan", eps = case.eps, min_samples = case.min_samples })
      close(label, falling(case.labels), 0)
    end
  end)

  it("joins in Ward's greedy order", function()
    hm.manual_seed(1)
    for trial = 1, 48 do
      local x, groups = hm.randn(8 + trial) ^ (trial % 3 + 1), trial % 8 + 1
      local _, clusters = hm.cluster(x, { method = "ward", groups = groups })
      close(rising_means(clusters), greedy_ward(x:tolist(), groups))
    end
  end)

  it("gives a border point to the nearer core, and counts a point at exactly eps", function()
    local x = hm.tensor({ 0, 0, 0, 2, 6, 9, 11, 11, 11, 30 })
    local label = hm.cluster(x, { method = "dbscan", eps = 4, min_samples = 4 })
    assert.same({ 2, 2, 2, 2, 1, 1, 1, 1, 1, 0 }, label:tolist())
    local noise, none = hm.cluster(x, { method = "dbscan", eps = 1, min_samples = 4 })
    assert.same({ 0, {} }, { noise:sum():item(), none })
  end)

  it("never parts equal values", function()
    for _, method in ipairs({ "gmm", "kmeans", "ward" }) do
      local label = hm.cluster(hm.tensor({ 1, 5, 1, 5, 1 }), { method = method, groups = 4 })
      close(label:eq(label[1]), { 1, 0, 1, 0, 1 })
      close(label:eq(label[2]), { 0, 1, 0, 1, 0 })
      assert.equal(1, #hm.cluster(hm.ones(1), { method = method }))
    end
  end)

  it("keeps accurate means over a million values", function()
    hm.manual_seed(1)
    local x = hm.cat({ hm.rand(900000) / 100 + 0.99, hm.rand(100000) / 5 })
    for _, method in ipairs({ "ward", "dbscan" }) do
      local _, clusters = hm.cluster(x, { method = method, groups = 2 })
      close({ #clusters, clusters[1].weight, clusters[1].mean }, { 2, 0.9, 0.995 }, 2e-5)
    end
  end)

  it("refuses what it cannot cluster", function()
    for _, method in ipairs({ "gmm", "kmeans", "ward", "dbscan" }) do
      fails("there are no values", hm.cluster, hm.zeros(0), { method = method })
      fails("value 2 is inf", hm.cluster, hm.tensor({ 0, math.huge }), { method = method })
    end
    fails("above the limit of 1e+15", hm.cluster, X * 1e30)
    fails("takes a vector, got shape [2, 2]", hm.cluster, hm.eye(2))
    fails("did you mean 'ward'", hm.cluster, X, { method = "wart" })
    fails("'groups' must be a whole number from 1 to 8", hm.cluster, X, { groups = 9 })
    fails("'eps' must be a number from", hm.cluster, X, { eps = 0 })
  end)
end)
