"""Operations on people: enrolment and erasure."""
