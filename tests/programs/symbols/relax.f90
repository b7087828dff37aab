! All CPU time goes to a module procedure, called from a parallel region.
module field
contains
  subroutine relax(steps, x)
    integer, intent(in) :: steps
    real(8), intent(inout) :: x
    integer :: i
    do i = 1, steps; x = sqrt(x + i); end do ! the hottest line
  end subroutine
end module

program solve
  use field
  real(8) :: x
  x = 0
  !$omp parallel num_threads(2) reduction(+:x)
  call relax(6000000, x)
  !$omp end parallel
  if (x < 0) stop 1
end program
