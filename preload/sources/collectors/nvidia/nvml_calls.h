/* nvml_calls.h - the NVML functions that jobprof calls, each without its "nvml" and with its
 * parameters. All return nvmlReturn_t. The types are those of nvml_types.h. */
#ifndef JP_NVML_CALLS_H
#define JP_NVML_CALLS_H

/* clang-format off */
#define JP_NVML_CALLS(X) \
    X(Init_v2, void) \
    X(Shutdown, void) \
    X(DeviceGetCount_v2, unsigned *) \
    X(DeviceGetHandleByIndex_v2, unsigned, nvmlDevice_t *) \
    X(DeviceGetPciInfo_v3, nvmlDevice_t, nvmlPciInfo_t *) \
    X(DeviceGetName, nvmlDevice_t, char *, unsigned) \
    X(DeviceGetUUID, nvmlDevice_t, char *, unsigned) \
    X(DeviceGetSerial, nvmlDevice_t, char *, unsigned) \
    X(DeviceGetBoardPartNumber, nvmlDevice_t, char *, unsigned) \
    X(DeviceGetMigMode, nvmlDevice_t, unsigned *, unsigned *) \
    X(DeviceGetMaxMigDeviceCount, nvmlDevice_t, unsigned *) \
    X(DeviceGetMigDeviceHandleByIndex, nvmlDevice_t, unsigned, nvmlDevice_t *) \
    X(DeviceGetGpuInstanceId, nvmlDevice_t, unsigned *) \
    X(DeviceGetMemoryInfo, nvmlDevice_t, nvmlMemory_t *) \
    X(DeviceGetMemoryInfo_v2, nvmlDevice_t, nvmlMemory_v2_t *) \
    X(DeviceGetBAR1MemoryInfo, nvmlDevice_t, nvmlBAR1Memory_t *) \
    X(DeviceGetUtilizationRates, nvmlDevice_t, nvmlUtilization_t *) \
    X(DeviceGetEncoderUtilization, nvmlDevice_t, unsigned *, unsigned *) \
    X(DeviceGetDecoderUtilization, nvmlDevice_t, unsigned *, unsigned *) \
    X(DeviceGetTemperature, nvmlDevice_t, nvmlTemperatureSensors_t, unsigned *) \
    X(DeviceGetFanSpeed, nvmlDevice_t, unsigned *) \
    X(DeviceGetPowerUsage, nvmlDevice_t, unsigned *) \
    X(DeviceGetPowerManagementLimit, nvmlDevice_t, unsigned *) \
    X(DeviceGetTotalEnergyConsumption, nvmlDevice_t, unsigned long long *) \
    X(DeviceGetClockInfo, nvmlDevice_t, nvmlClockType_t, unsigned *) \
    X(DeviceGetMaxClockInfo, nvmlDevice_t, nvmlClockType_t, unsigned *) \
    X(DeviceGetEccMode, nvmlDevice_t, nvmlEnableState_t *, nvmlEnableState_t *) \
    X(DeviceGetPerformanceState, nvmlDevice_t, nvmlPstates_t *) \
    X(DeviceGetTotalEccErrors, nvmlDevice_t, nvmlMemoryErrorType_t, nvmlEccCounterType_t, \
      unsigned long long *) \
    X(DeviceGetRemappedRows, nvmlDevice_t, unsigned *, unsigned *, unsigned *, unsigned *) \
    X(DeviceGetComputeRunningProcesses_v3, nvmlDevice_t, unsigned *, nvmlProcessInfo_t *) \
    X(DeviceGetGraphicsRunningProcesses_v3, nvmlDevice_t, unsigned *, nvmlProcessInfo_t *) \
    X(DeviceGetViolationStatus, nvmlDevice_t, nvmlPerfPolicyType_t, nvmlViolationTime_t *) \
    X(DeviceGetNvLinkState, nvmlDevice_t, unsigned, nvmlEnableState_t *) \
    X(DeviceGetNvLinkErrorCounter, nvmlDevice_t, unsigned, nvmlNvLinkErrorCounter_t, \
      unsigned long long *)
/* clang-format on */

#endif
