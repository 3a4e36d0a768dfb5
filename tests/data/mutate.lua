-- Cuts a text short, drops or repeats a stretch of it, or puts one of `pieces` in.
return function(text, draw, pieces)
  local at, kind = draw(#text + 1), draw(8)
  local before, after = text:sub(1, at - 1), text:sub(at)
  if kind == 1 then
    return before
  elseif kind == 2 then
    return before .. after:sub(draw(40))
  elseif kind == 3 then
    return before .. after:sub(1, draw(40)):rep(draw(20)) .. after
  end
  return before .. pieces[draw(#pieces)] .. after:sub(draw(2))
end
