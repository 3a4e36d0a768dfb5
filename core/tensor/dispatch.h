/* What dispatch tells a backend that reports errors late. */
#pragma once
#include "tensor/op.h"

/* The op that was asked for: the call's own, or one whose composed form the call is part of. */
HM_EXPORT const hm_op *hm_outermost_op(const hm_call *call);
