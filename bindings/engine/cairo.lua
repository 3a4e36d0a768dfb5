-- Painting a picture's shapes with cairo. Only what draws requires this, so others never load it.
local ffi = require("ffi")
local errors = require("halfmoon.engine.errors")
local files = require("halfmoon.engine.files")

ffi.cdef([[
  typedef struct { double x_bearing, y_bearing, width, height, x_advance, y_advance; } cairo_text_extents_t;
  void *cairo_image_surface_create(int, int, int), *cairo_pdf_surface_create(const char *, double, double);
  void cairo_surface_finish(void *), cairo_surface_destroy(void *);
  int cairo_surface_write_to_png(void *, const char *), cairo_surface_status(void *), cairo_status(void *);
  const char *cairo_status_to_string(int);
  void *cairo_create(void *);
  void cairo_destroy(void *), cairo_save(void *), cairo_restore(void *);
  void cairo_scale(void *, double, double), cairo_translate(void *, double, double);
  void cairo_rotate(void *, double), cairo_set_source_rgba(void *, double, double, double, double);
  void cairo_new_path(void *), cairo_close_path(void *);
  void cairo_move_to(void *, double, double), cairo_line_to(void *, double, double);
  void cairo_arc(void *, double, double, double, double, double);
  void cairo_set_line_width(void *, double), cairo_set_line_join(void *, int);
  void cairo_set_dash(void *, const double *, int, double);
  void cairo_fill_preserve(void *), cairo_stroke_preserve(void *);
  void *FcNameParse(const char *), *cairo_ft_font_face_create_for_pattern(void *);
  void FcPatternDestroy(void *), cairo_font_face_destroy(void *);
  void cairo_set_font_face(void *, void *), cairo_set_font_size(void *, double);
  void cairo_text_extents(void *, const char *, cairo_text_extents_t *);
  void cairo_show_text(void *, const char *);
  void *cairo_image_surface_create_from_png(const char *), *cairo_get_source(void *);
  int cairo_image_surface_get_width(void *);
  void cairo_set_source_surface(void *, void *, double, double), cairo_pattern_set_filter(void *, int);
  void cairo_paint(void *);
]])
---@type table<string, any>
local lib = ffi.load("libcairo.so.2")
local RGB24, ROUND_JOIN, NEAREST = 1, 1, 3
local PIXELS_PER_UNIT, POINTS_PER_UNIT = 3, 0.75

local cairo = {}

-- Fonts are named by fontconfig patterns.
local faces = setmetatable({}, { __mode = "v" })

local function choose_font(context, font, size)
  local face = faces[font]
  if not face then
    local pattern = lib.FcNameParse(font)
    face = ffi.gc(lib.cairo_ft_font_face_create_for_pattern(pattern), lib.cairo_font_face_destroy)
    faces[font] = face
    lib.FcPatternDestroy(pattern)
  end
  lib.cairo_set_font_face(context, face)
  lib.cairo_set_font_size(context, size)
end

local function check(what, status)
  if status ~= 0 then
    errors.raise("%s: %s", what, ffi.string(lib.cairo_status_to_string(status)))
  end
end

---Calls `body(context)` on a surface, and frees both.
local function on_surface(what, surface, scale, body)
  local context = lib.cairo_create(surface)
  lib.cairo_surface_destroy(surface) -- the context holds it
  lib.cairo_scale(context, scale, scale)
  errors.finally(lib.cairo_destroy, context, function()
    body(context)
    check(what, lib.cairo_status(context))
  end)
end

---@param line string
---@param font string
---@param size number
---@return number
function cairo.text_width(line, font, size)
  ---@type any
  local extents = ffi.new("cairo_text_extents_t")
  on_surface(
    "a figure's text",
    lib.cairo_image_surface_create(RGB24, 1, 1),
    PIXELS_PER_UNIT,
    function(context)
      choose_font(context, font, size)
      lib.cairo_text_extents(context, line, extents)
    end
  )
  return extents.x_advance
end

---@param colour string "#rrggbb"
local function choose_colour(context, colour, opacity)
  local function channel(at)
    return tonumber(colour:sub(at, at + 1), 16) / 255
  end
  lib.cairo_set_source_rgba(context, channel(2), channel(4), channel(6), opacity or 1)
end

---@param shape hm.Shape
local function paint_text(context, shape)
  choose_font(context, shape.font, shape.size)
  choose_colour(context, shape.fill)
  lib.cairo_translate(context, shape.x, shape.y)
  lib.cairo_rotate(context, shape.upright and -math.pi / 2 or 0)
  lib.cairo_move_to(context, -shape.anchor * shape.width, 0)
  lib.cairo_show_text(context, shape.text)
end

---@param shape hm.Shape
local function paint_png(context, shape)
  local path = os.tmpname()
  errors.finally(os.remove, path, function()
    files.write(path, shape.png)
    local image = lib.cairo_image_surface_create_from_png(path)
    local scale = shape.width / lib.cairo_image_surface_get_width(image)
    lib.cairo_translate(context, shape.x, shape.y)
    lib.cairo_scale(context, scale, scale)
    lib.cairo_set_source_surface(context, image, 0, 0)
    lib.cairo_surface_destroy(image) -- the context holds it
    lib.cairo_pattern_set_filter(lib.cairo_get_source(context), NEAREST)
    lib.cairo_paint(context)
  end)
end

---@param shape hm.Shape
local function paint_outline(context, shape)
  for i = 1, #(shape.points or {}), 2 do
    lib.cairo_line_to(context, shape.points[i], shape.points[i + 1])
  end
  if shape.radius then
    lib.cairo_arc(context, shape.x, shape.y, shape.radius, 0, 2 * math.pi)
  end
  if shape.fill then
    lib.cairo_close_path(context)
    choose_colour(context, shape.fill, shape.opacity)
    lib.cairo_fill_preserve(context)
  end
  if shape.stroke then
    local dash = shape.dash or {}
    choose_colour(context, shape.stroke)
    lib.cairo_set_line_width(context, shape.width or 1)
    lib.cairo_set_line_join(context, ROUND_JOIN)
    lib.cairo_set_dash(context, ffi.new("double[?]", #dash, dash), #dash, 0)
    lib.cairo_stroke_preserve(context)
  end
end

---The bytes of a PNG or PDF file. Cairo writes to memory only by calling back, hence the file.
---@param picture hm.Picture
---@param format "png"|"pdf"
---@return string
function cairo.render(picture, format)
  local path, scale = os.tmpname(), format == "png" and PIXELS_PER_UNIT or POINTS_PER_UNIT
  local width, height = picture.width * scale, picture.height * scale
  local surface = format == "png" and lib.cairo_image_surface_create(RGB24, width, height)
    or lib.cairo_pdf_surface_create(path, width, height)
  return errors.finally(os.remove, path, function()
    on_surface(path, surface, scale, function(context)
      for _, shape in ipairs(picture.shapes) do
        local paint = shape.text and paint_text or shape.png and paint_png or paint_outline
        lib.cairo_save(context)
        lib.cairo_new_path(context)
        paint(context, shape)
        lib.cairo_restore(context)
      end
      check(path, format == "png" and lib.cairo_surface_write_to_png(surface, path) or 0)
      lib.cairo_surface_finish(surface)
      check(path, lib.cairo_surface_status(surface))
    end)
    return files.read(path)
  end)
end

return cairo
