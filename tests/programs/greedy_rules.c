// Its unwind table names a register for which a careless reader would allocate 1.6 GB.
int main(void)
{
    __asm__(".cfi_undefined 100000000");
    for (volatile long i = 0; i < 30000000; i++) {
    }
    return 0;
}
