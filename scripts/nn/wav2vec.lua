-- The encoder of wav2vec 2.0 (Baevski et al., 2020), which HuBERT (Hsu et al., 2021) shares: convolutions
-- over the wave, a convolution that gives positions, and a transformer. Its settings are config.json's.
local errors = require("halfmoon.engine.errors")
local hm = require("halfmoon")
local ops = require("halfmoon.engine.ops")
local nn = hm.nn

local wav2vec = {}

wav2vec.BASE = {
  conv_dim = { 512, 512, 512, 512, 512, 512, 512 },
  conv_kernel = { 10, 3, 3, 3, 3, 2, 2 },
  conv_stride = { 5, 2, 2, 2, 2, 2, 2 },
  conv_bias = false,
  feat_extract_norm = "group",
  feat_proj_layer_norm = true,
  num_conv_pos_embeddings = 128,
  num_conv_pos_embedding_groups = 16,
  do_stable_layer_norm = false,
  hidden_size = 768,
  num_hidden_layers = 12,
  num_attention_heads = 12,
  intermediate_size = 3072,
  layer_norm_eps = 1e-5,
}

---[B, T, C] to [B, count, kernel C], so that a convolution is a linear layer.
---@param x hm.Tensor
---@param kernel integer
---@param stride integer
---@param count integer
---@return hm.Tensor
local function windows(x, kernel, stride, count)
  local index = ((hm.arange(count) - 1) * stride):unsqueeze(2) + hm.arange(kernel)
  return x:index_select(2, index:flatten()):reshape(#x, count, kernel * x:size(3))
end

local Convolution = nn.module({
  name = "WaveConvolution",

  init = function(self, config, i)
    local inputs, width = config.conv_dim[i - 1] or 1, config.conv_dim[i]
    self.kernel, self.stride = config.conv_kernel[i], config.conv_stride[i]
    self.over_time = config.feat_extract_norm == "group"
    self.norm = (i == 1 or not self.over_time) and nn.LayerNorm(width) or nil
    local chosen = { bias = config.conv_bias, activation = self.norm and "none" or "gelu" }
    self.linear = nn.Linear(self.kernel * inputs, width, chosen)
    self.linear.weight:detach():mul_(math.sqrt(6)) -- He's variance
  end,

  forward = function(self, x)
    local count = math.floor((x:size(2) - self.kernel) / self.stride) + 1
    if count < 1 then
      errors.wrong_call("the window is too short for this model; raise 'data.seconds'")
    end
    local y, norm = self.linear(windows(x, self.kernel, self.stride, count)), self.norm
    if norm and self.over_time then -- a group for each channel
      y = y - y:mean(2, true)
      return (y * (norm.weight * (y:square():mean(2, true) + norm.eps):rsqrt()) + norm.bias):gelu()
    end
    return norm and norm(y):gelu() or y
  end,
})

-- x + gelu(a wide convolution of x), in groups of channels.
local Positions = nn.module({
  name = "ConvolutionalPositions",

  init = function(self, config)
    local groups = config.num_conv_pos_embedding_groups
    self.kernel, self.width = config.num_conv_pos_embeddings, config.hidden_size / groups
    for group = 1, groups do
      self[group] = nn.Linear(self.kernel * self.width, self.width, { activation = "gelu" })
    end
  end,

  forward = function(self, x)
    local border, parts = hm.zeros(#x, math.floor(self.kernel / 2), self.width), {}
    for group, part in ipairs(x:split(self.width, 3)) do
      parts[group] = self[group](windows(hm.cat({ border, part, border }, 2), self.kernel, 1, x:size(2)))
    end
    return x + hm.cat(parts, 3)
  end,
})

local Block = nn.module({
  name = "WaveBlock",

  init = function(self, config)
    local width, hidden, eps = config.hidden_size, config.intermediate_size, config.layer_norm_eps
    self.heads, self.norm_first = config.num_attention_heads, config.do_stable_layer_norm
    self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
    self.up, self.down = nn.Linear(width, hidden, { activation = "gelu" }), nn.Linear(hidden, width)
    self.norm1, self.norm2 = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
  end,

  forward = function(self, x)
    if self.norm_first then
      x = x + self.out(ops.self_attention(self.qkv(self.norm1(x)), self.heads))
      return x + self.down(self.up(self.norm2(x)))
    end
    x = self.norm1(x + self.out(ops.self_attention(self.qkv(x), self.heads)))
    return self.norm2(x + self.down(self.up(x)))
  end,
})

---@type fun(config: table, standardise: boolean): hm.Module
wav2vec.Encoder = nn.module({
  name = "Wav2Vec",

  init = function(self, config, standardise)
    local width, channels, eps = config.hidden_size, config.conv_dim[#config.conv_dim], config.layer_norm_eps
    self.convolutions, self.blocks = nn.Sequential(), nn.Sequential()
    for i in ipairs(config.conv_dim) do
      self.convolutions[i] = Convolution(config, i)
    end
    self.projection_norm = config.feat_proj_layer_norm and nn.LayerNorm(channels, eps) or nil
    self.projection, self.positions = nn.Linear(channels, width), Positions(config)
    for i = 1, config.num_hidden_layers do
      self.blocks[i] = Block(config)
    end
    self.norm, self.norm_last = nn.LayerNorm(width, eps), config.do_stable_layer_norm
    self.standardise, self.features, self.linear_head = standardise, width, true
  end,

  ---From waves [B, samples] to the last hidden states [B, T, width].
  states = function(self, wave)
    local x = self.convolutions(wave:unsqueeze(3))
    x = self.positions(self.projection(self.projection_norm and self.projection_norm(x) or x))
    return self.norm_last and self.norm(self.blocks(x)) or self.blocks(self.norm(x))
  end,

  forward = function(self, rows)
    local wave = rows.wave
    if self.standardise then
      wave = (wave - wave:mean(2, true)) * (wave:var(2, false, true) + 1e-7):rsqrt()
    end
    return self:states(wave):mean(2)
  end,
})

return wav2vec
