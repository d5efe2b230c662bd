# Sourced after the launcher. Prints the folder of a virtual environment that holds the packages of
# file $1 on top of python.yml, creating it on first use.
python_environment() (
  base=$(environment .ci/python.yml) || exit 1
  venv=$cache/venv-$(cat .ci/python.yml "$1" | sha256sum | cut -c1-12)
  exec 9>"$venv.making" && flock 9
  if [[ ! -e $venv/.complete ]]; then
    say "installing Python packages in $venv (once)"
    "$base/bin/python" -m venv --clear --without-pip --system-site-packages "$venv" &&
      "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$1" >&2 || exit 1
    touch "$venv/.complete"
  fi
  echo "$venv"
)
