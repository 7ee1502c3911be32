#include "unwinders/adapter.h"
#include "unwinders/builtin/operations.h"

int main(void)
{
    return adapter_main(&sframe_unwinder);
}
