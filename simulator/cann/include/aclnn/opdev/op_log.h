// Stand-in for CANN's opdev/op_log.h.
#pragma once

// Adds a line to what aclGetRecentErrMsg() returns next on this thread.
extern "C" __attribute__((visibility("default"), format(printf, 2, 3))) void SimulatorReportError(
    int status, const char* format, ...);

#define OP_LOGE(status, ...) SimulatorReportError(status, __VA_ARGS__)
