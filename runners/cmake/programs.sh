# Of the programs that are configured in $1, prints those that use googletest if $2 is `tests`,
# and else the others.
tests=$(while IFS="$(printf '\t')" read -r name source; do
  ! grep -qsE '^ *(TYPED_)?TEST(_[FP])? *\(|include *[<"]g(test|mock)/' "$source" || echo "$name"
done <"$1/snowpr/sources" | sort -u)
if [ "$2" = tests ]; then
  echo "$tests"
else
  cut -f1 "$1/snowpr/sources" | sort -u | grep -vxF "$tests"
fi
