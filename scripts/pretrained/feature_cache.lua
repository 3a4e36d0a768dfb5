-- Features on disk. A set's rows are cut into blocks, each a folder with one safetensors file for each draw
-- of each view. So an interrupted embedding goes on where it stopped, and processes share the work.
local archive = require("halfmoon.engine.archive")
local constructors = require("halfmoon.engine.constructors")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")
local host = require("halfmoon.host")
local joining = require("halfmoon.engine.tensor.shape")
local Progress = require("halfmoon.train.progress")

local FORMAT, BLOCK, POLL_SECONDS = "halfmoon features 1", 250, 0.05

---@class hm.FeatureCache
---@field key string covers all that the features depend on
---@field unkept table<string, any> views whose code may read anything, so that no key covers them
---@field order hm.Tensor every row of the set, as the blocks hold them
---@field quiet boolean
---@field embed fun(view: string, draw: integer, rows: hm.Tensor): hm.Tensor

---Nil for a file that is absent, damaged or of another format.
---@param path string
---@param count integer
---@return hm.Tensor?
local function recall(path, count)
  local readable, tensors, note = pcall(archive.load, path)
  local found = readable and note == FORMAT and tensors.features
  return found and found:dim() == 2 and #found == count and found or nil
end

---Nil while another process is at work on the block. A cache that cannot be written costs only time.
---@param cache hm.FeatureCache
---@param view string
---@param draw integer
---@param block integer from 0
---@return hm.Tensor?
local function fetch(cache, view, draw, block)
  local first, count = block * BLOCK + 1, math.min(BLOCK, #cache.order - block * BLOCK)
  local rows = cache.order:narrow(1, first, count)
  if cache.unkept[view] then
    return cache.embed(view, draw, rows)
  end
  local folder = ("%s/features/%s/%d"):format(files.cache_folder(), files.digest(FORMAT .. cache.key), first)
  local path = ("%s/%s-%d.safetensors"):format(folder, view, draw)
  pcall(files.make_folder, folder)
  local lock = host.lock(folder)
  if not lock then
    return nil
  end
  return errors.finally(host.unlock, lock, function()
    local features = recall(path, count)
    if not features then
      features = cache.embed(view, draw, rows)
      pcall(archive.save, path, { features = features }, FORMAT)
    end
    return features
  end)
end

---One draw of a view of some rows, [#rows, D].
---@param cache hm.FeatureCache
---@param view string
---@param draw integer
---@param rows hm.Tensor
---@return hm.Tensor
return function(cache, view, draw, rows)
  local places = cache.order:argsort()[rows]
  local block_of, blocks, starts = ((places - 1) / BLOCK):floor():int() + 1, {}, {}
  for block, wanted in ipairs(block_of:bincount():tolist()) do
    starts[block] = (#blocks + 1 - block) * BLOCK -- from a place in all the blocks to one in those read
    blocks[#blocks + 1] = wanted > 0 and block - 1 or nil
  end
  local title = view == "plain" and "embedding" or ("embedding %s view %d"):format(view, draw)
  local parts, done, progress = {}, 0, Progress.new(title, 0, #blocks, cache.quiet)
  errors.finally(progress.clear, progress, function()
    while done < #blocks do
      local before = done
      for i, block in ipairs(blocks) do
        errors.poll_interrupt()
        if not parts[i] then
          parts[i] = fetch(cache, view, draw, block)
          done = done + (parts[i] and 1 or 0)
          progress:update(done)
        end
      end
      host.sleep(done == before and POLL_SECONDS or 0)
    end
  end)
  return joining.cat(parts):index_select(1, places + constructors.tensor(starts, "i32")[block_of])
end
