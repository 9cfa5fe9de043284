// The NVML of the card in libcuda.c. A device's handle is its index plus one.
#include "settings.h"

#define QUERY(function, type, answer)         \
    int function(long device, type* value) {  \
        FAULT(#function);                     \
        return *value = answer, 0;            \
    }
#define QUERY_OF_KIND(function, answer)                      \
    int function(long device, int kind, unsigned* value) {   \
        FAULT(#function);                                    \
        return *value = answer, 0;                           \
    }
#define MEMORY_CLOCK 2

int nvmlInit_v2(void) {
    FAULT("nvmlInit");
    return 0;
}

int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char* version, unsigned length) { return snprintf(version, length, "%lld.57", number("driver", 581)), 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = number("gpus", 1), 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* device) { return *device = index + 1, 0; }
int nvmlDeviceGetHandleByUUID(const char* uuid, long* device) { return *device = uuid[4] - '0', 0; }
int nvmlDeviceGetName(long device, char* name, unsigned length) { return snprintf(name, length, "NVIDIA GeForce Fake"), 0; }
int nvmlDeviceGetCudaComputeCapability(long device, int* major, int* minor) { return *major = 8, *minor = 9, 0; }

int nvmlDeviceGetUUID(long device, char* uuid, unsigned length) {
    snprintf(uuid, length, "GPU-00000000-0000-0000-0000-000000000000");
    for (char* digit = uuid; (digit = strchr(digit, '0'));) *digit = '0' + device;
    return 0;
}

int nvmlDeviceGetMemoryInfo(long device, unsigned long long* total_free_used) {
    FAULT("nvmlDeviceGetMemoryInfo");
    total_free_used[0] = number("total_mib", TOTAL_BYTES / MIB) * MIB, total_free_used[1] = number("free_mib", TOTAL_BYTES / MIB) * MIB;
    return total_free_used[2] = total_free_used[0] - total_free_used[1], 0;
}

int nvmlDeviceGetMemoryInfo_v2(long device, unsigned long long* version_total_reserved_free_used) {
    unsigned long long* fields = version_total_reserved_free_used;
    int code = nvmlDeviceGetMemoryInfo(device, fields + 2);
    return fields[1] = fields[2], fields[2] = 0, code;
}

int nvmlDeviceGetComputeRunningProcesses_v3(long device, unsigned* count, void* processes) {
    FAULT("nvmlDeviceGetComputeRunningProcesses");
    int is_too_small = *count < number("processes", 0);
    return *count = number("processes", 0), is_too_small ? 7 : 0;
}

QUERY(nvmlDeviceGetUtilizationRates, unsigned, number("utilization", 0))
QUERY(nvmlDeviceGetPowerUsage, unsigned, 40000 + getpid() % 20 * 1000)
QUERY(nvmlDeviceGetEnforcedPowerLimit, unsigned, 200000)
QUERY(nvmlDeviceGetMaxPcieLinkGeneration, unsigned, 4)
QUERY(nvmlDeviceGetMaxPcieLinkWidth, unsigned, 16)
QUERY(nvmlDeviceGetCurrPcieLinkGeneration, unsigned, number("pcie_generation", 4))
QUERY(nvmlDeviceGetCurrPcieLinkWidth, unsigned, 16)
QUERY(nvmlDeviceGetCurrentClocksThrottleReasons, unsigned long long, number("throttle_bits", 0))
QUERY_OF_KIND(nvmlDeviceGetTemperature, 65 + getpid() % 20)
QUERY_OF_KIND(nvmlDeviceGetClockInfo, kind == MEMORY_CLOCK ? 250 : 100)
QUERY_OF_KIND(nvmlDeviceGetMaxClockInfo, kind == MEMORY_CLOCK ? 250 : 100)
