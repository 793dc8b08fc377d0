# NBC_SUMMARY(LABEL, TEXT): adds a line to what configure prints last.
AC_DEFUN([NBC_SUMMARY], [nbc_summary="$nbc_summary
`printf '  %-22s%s' "$1" "$2"`"])

AC_DEFUN([NBC_PRINT_SUMMARY], [AC_MSG_NOTICE([$PACKAGE_STRING will be built with:$nbc_summary])])

# NBC_WITH(NAME, WHAT): --with-NAME, which leaves yes, no, auto or a value in $with_NAME.
AC_DEFUN([NBC_WITH],
  [AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $2 (default: use it if found)])],
               [], [with_$1=auto])])

# NBC_SETTLE(NAME, LABEL, DETAIL, HINT): acts on $have_NAME. What was asked for must be there.
AC_DEFUN([NBC_SETTLE], [
  AS_IF([test "$have_$1" = yes], [NBC_SUMMARY([$2], [yes$3])],
        [test "$with_$1" = no], [NBC_SUMMARY([$2], [no (--without-$1)])],
        [test "$with_$1" = auto], [NBC_SUMMARY([$2], [no ($4)])],
        [AC_MSG_ERROR([--with-$1 was given, but $4])])
  AM_CONDITIONAL([HAVE_]m4_toupper([$1]), [test "$have_$1" = yes])])
