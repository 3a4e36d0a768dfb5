-- The views of images, as in USB's pipeline.
local names = require("halfmoon.engine.names")
local options = require("halfmoon.util.options")

-- In the order of hm_operation in core/kernels/augment.h.
local OPERATIONS = "autocontrast, brightness, color, contrast, equalize, identity, posterize, rotate, "
  .. "sharpness, shear_x, shear_y, solarize, translate_x, translate_y"

---@param listed string
---@return integer mask a bit for each operation
local function mask_of(listed)
  local bits, mask = {}, 0
  for i, name in ipairs(options.list(OPERATIONS)) do
    bits[name] = 2 ^ (i - 1)
  end
  for _, name in ipairs(options.list(listed)) do
    mask = bit.bor(mask, names.pick("operation", bits, name:lower()))
  end
  return mask
end

---@param chosen table<string, any>
---@return table<string, fun(rows: hm.StoredImages, index: hm.Tensor): hm.ImageBatch>
return function(chosen)
  local flips = { flip = chosen.flip and 0.5 or 0, flip_vertical = chosen.flip_vertical and 0.5 or 0 }
  local strong =
    { operations = chosen.operations, left_out = mask_of(chosen.without), cutout = chosen.cutout }
  local function cropped(more)
    return function(rows, index)
      local pad = math.floor(chosen.crop * rows.store.side)
      return rows:select(index):view(options.merge(flips, more, { pad = pad }))
    end
  end
  local function whole(how)
    return function(rows, index)
      return rows:select(index):view(how)
    end
  end
  return {
    plain = whole(nil),
    weak = cropped(nil),
    strong = cropped(strong),
    tta = chosen.flip and whole({ flip = 1, flip_vertical = flips.flip_vertical })
      or chosen.flip_vertical and whole({ flip_vertical = 1 })
      or cropped(nil),
  }
end
