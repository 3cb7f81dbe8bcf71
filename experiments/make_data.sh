#!/usr/bin/env bash
# Builds, under runs/data, the data sets that the flag files name: all of them, or those given as arguments.
# KERAS_STEG_DATA is the corpus folder; docs/corpus.md lists what it holds and the Debian packages needed.
set -euo pipefail
data=${KERAS_STEG_DATA:?set KERAS_STEG_DATA to the corpus folder}
# The test talkers have a folder of their own, so no training set gives up any.
dataset() { keras-steg dataset --test-share 0 "$@"; }
uninterrupted=(--conditions speed,room,filter,noise,level,dither,g711,tandem,loss)
interrupted=(--conditions "${uninterrupted[1]},interruptions")
hard=(--music runs/corpus/music --nonspeech-seconds 1200 --hold-out june,reno_project-system --seed 1)
for_g729=(--rates 0.1,0.15,0.2,0.3,0.4,0.5,0.7,1 --covers 3 --encoders annex-a,varied,bcg729
  "$data"/speech/train "$data"/g729-train-covers/{annex-a,full} runs/corpus/prompts)
equipment=${interrupted[1]},lossy,clipping,coarse,robbed,concealment,reordering,gate,chiptune
for_lsb=(--music "$data"/noise/ambience --music "$data"/noise/events "${hard[@]}"
  --hold-out june,reno_project-system,harper_spk19,harper_spk24,harper_spk48
  "$data"/speech/{train,unscripted} runs/corpus/prompts)
for_g711=(--conditions "$equipment,suppression,bridge,crackle" "${for_lsb[@]}")
for_tables=(--every-rate --validation-share 0 --test-share 1 --seed 2)

[ $# -gt 0 ] || set -- g729 g729-covers g729-start released pcmu pcmu-matching pcma pcm16 g722 \
  amr amr-covers amr-wb amr-wb-pulse amr-wb-covers \
  zoo-g729 zoo-g729-half zoo-pcmu paper-cmferm paper-cmferm-split paper-bilstm-cnn \
  test-g729 test-pcmu test-pcma test-pcm16 test-g722 \
  test-amr test-amr-wb
for name in "$@"; do
  out=runs/data/$name
  if [[ $name != test-* && $name != paper-* && ! -d runs/corpus ]]; then # those need only speech/train and speech/test
    python "$(dirname "$0")/../tools/prepare_prompts.py" runs/corpus
  fi
  case $name in
    g729 | g729-covers) # Overwritten bits are learnt from covers alone, so that set has only the quickest method.
      methods=qim,qim-search,pitch,pitch-parity,pulse,pulse-search,pulse-search,gain
      [ "$name" = g729 ] || methods=gain
      dataset "$data"/speech/{train,unscripted} "$data"/g729-train-covers/{annex-a,annex-a-float,full} \
        runs/corpus/prompts "$out" --methods "$methods" \
        --rates 0.1,0.15,0.2,0.3,0.4,0.5,0.7,1 --covers 2 --encoders all \
        --conditions "${interrupted[1]},lossy,amr,clipping,concealment,renumbering,gate,chiptune,suppression,ambience" \
        --music "$data"/noise/ambience --music "$data"/noise/events "${hard[@]}" \
        --hold-out june,reno_project-system,harper_spk19,harper_spk24,harper_spk48 ;;
    g729-start)
      dataset "${for_g729[@]}" "$out" \
        --methods qim,qim,qim-search,pitch,pitch,pitch-parity,qim+pitch --copies 5 "${interrupted[@]}" "${hard[@]}" ;;
    zoo-g729)
      dataset "${for_g729[@]}" "$out" \
        --methods qim,qim-search,pitch,pitch,pitch-parity,qim+pitch --copies 6 "${uninterrupted[@]}" "${hard[@]}" ;;
    zoo-g729-half) # half the copies, and only the methods that the published models learn
      dataset "${for_g729[@]}" "$out" --methods qim,pitch,pitch --covers 2 --copies 3 "${uninterrupted[@]}" "${hard[@]}" ;;
    pcmu)
      dataset "${for_g711[@]}" "$out" --codec pcmu --covers 4 \
        --methods lsb,lsb,lsb-swap,lsb-swap,lsb-matching --rates 0.1,0.15,0.2,0.3,0.5,0.7,1 ;;
    pcmu-matching) # mostly at the lowest rates that can be seen, which teach most
      dataset "${for_g711[@]}" "$out" --codec pcmu --covers 6 --seed 2 \
        --methods lsb-swap,lsb-swap,lsb-swap,lsb-swap,lsb-matching,lsb-4-bits --rates 0.07,0.08,0.1,0.1,0.1,0.12,0.15,0.2,0.4,1 ;;
    pcma)
      dataset "${for_g711[@]}" "$out" --codec pcma --covers 4 \
        --methods lsb,lsb-swap,lsb-swap,lsb-matching,lsb-4-bits --rates 0.1,0.1,0.1,0.15,0.2,0.3,0.5,0.9 ;;
    pcm16)
      dataset "${for_lsb[@]}" "$out" --codec pcm16 \
        --covers 3 --methods lsb,lsb,lsb-matching,lsb-swap,lsb-2-bits --rates 0.1,0.2,0.3,0.5,0.7,0.9,1 --conditions "$equipment" ;;
    g722) # Asterisk's own files are coded covers, and joining them gives the splices that a call to a menu has
      for voice in allison/en_US_f_Allison june/fr_CA_f_June carlo/it_IT_m_Carlo maxim/ru_RU_f_IvrvoiceRU; do
        mkdir -p "runs/corpus/g722/${voice%/*}"
        cat /usr/share/asterisk/sounds/"${voice#*/}"/vm-*.g722 > "runs/corpus/g722/$voice.g722"
      done
      mkdir -p runs/corpus/g722-music
      cp /usr/share/asterisk/moh/{macroform-the_simplicity,manolo_camp-morning_coffee,reno_project-system}.g722 runs/corpus/g722-music
      dataset --music runs/corpus/g722-music "${for_lsb[@]}" "$data"/speech-wide runs/corpus/g722 "$out" --codec g722 \
        --encoders all --covers 2 --methods lsb --rates 0.1,0.2,0.3,0.5,0.7,0.9 \
        --conditions speed,room,filter,noise,level,dither,g711,loss,interruptions,clipping,concealment,gate,chiptune,ambience ;;
    amr*) # The floating-point encoders' covers are few, so they are given several times.
      [[ $name == amr-wb* ]] && band=wb- || band=
      float=runs/corpus/amr-${band}float
      for file in "$data"/amr-train/${band}cover-float/*; do
        talker=$(basename "${file%.*}" _00)
        mkdir -p "$float/$talker" && cp -f "$file" "$float/$talker"
      done
      on_mobiles=${interrupted[1]},amr,clipping,concealment,gate,chiptune,ambience,filler
      for_amr=(--encoders own,varied,own-mixed,debian,debian-mixed --covers 2 --rates 0.15,0.2,0.3,0.4,0.5,0.7,0.9
        --music "$data"/noise/ambience --conditions "$on_mobiles")
      for_narrowband=("${hard[@]}" --hold-out june,reno_project-system,harper_spk19,harper_spk24,harper_spk48 --codec amr)
      for_wideband=(--music runs/corpus/music --music "$data"/noise/events --nonspeech-seconds 1200 --codec amr-wb)
      for copy in {1..10}; do # Wideband speech is scarce. Under another name, it meets other conditions.
        mkdir -p "runs/corpus/wide-$copy" && cp -rf "$data"/speech-wide/. "runs/corpus/wide-$copy"
      done
      # Overwritten bits are learnt from covers alone, in every mode. A data set needs some method all the same.
      for_bits=(--methods pitch --covers 4 --seed 3 --conditions "$on_mobiles,renumbering,renumbering")
      case $name in
        amr)
          dataset "${for_amr[@]}" "${for_narrowband[@]}" --methods qim,qim,pitch,geiser,miao \
            "$data"/speech/{train,unscripted} runs/corpus/prompts "$float" "$float" "$float" "$out" ;;
        amr-covers)
          dataset "${for_amr[@]}" "${for_narrowband[@]}" "${for_bits[@]}" --encoders all \
            "$data"/speech/{train,unscripted} runs/corpus/prompts "$float" "$out" ;;
        amr-wb)
          dataset "${for_amr[@]}" --nonspeech-seconds 240 --seed 1 --codec amr-wb --methods qim,qim,pitch,pulse,pulse \
            --copies 3 "$data"/speech-wide "$float" "$out" ;;
        amr-wb-pulse) # Speech that was coded before looks most like hiding, so there is three times as much of it.
          dataset "${for_amr[@]}" "${for_wideband[@]}" --seed 2 --methods pulse,pulse,pulse --rates 0.3,0.3,0.4,0.5 \
            --encoders own,debian --conditions "$on_mobiles,tandem,tandem,amr,amr" \
            runs/corpus/wide-{1..10} "$data"/speech/{train,unscripted} "$float" "$out" ;;
        amr-wb-covers)
          dataset "${for_amr[@]}" "${for_wideband[@]}" "${for_bits[@]}" --encoders own,debian,debian-mixed,debian-any \
            runs/corpus/wide-{1..4} "$data"/speech/unscripted runs/corpus/prompts "$float" "$out" ;;
      esac ;;
    released) # not data, but the weights that the G.729 presets start from
      mkdir -p "$out"
      git -C "$(dirname "$0")/.." archive ab547d4:keras_steg/presets/shipped g729 g729-fast | tar -x -C "$out" ;;
    zoo-pcmu)
      dataset "$data"/speech/train runs/corpus/prompts "$out" --codec pcmu \
        --rates 0.1,0.2,0.3,0.5,0.7,1 --covers 2 --copies 2 "${uninterrupted[@]}" "${hard[@]}" ;;
    paper-cmferm)
      dataset "$data"/speech/train "$out" --methods qim,pitch --rates 0.2,1 --every-rate --copies 4 --seed 1 ;;
    paper-cmferm-split)
      dataset "$data"/speech/train "$out" --methods qim,pitch --rates 1 --copies 2 --seed 1 ;;
    paper-bilstm-cnn)
      dataset "$data"/speech/train "$out" --codec pcmu --methods lsb --rates 0.1 --copies 2 --seed 1 ;;
    test-g729)
      dataset "$data"/speech/test "$out" --methods qim,pitch \
        --rates 0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1 "${for_tables[@]}" ;;
    test-pcmu | test-pcma | test-pcm16 | test-g722)
      dataset "$data"/speech/test "$out" --codec "${name#test-}" --rates 0.01,0.1,0.3,1 "${for_tables[@]}" ;;
    test-amr | test-amr-wb)
      dataset "$data"/speech/test "$out" --codec "${name#test-}" --rates 0.3 "${for_tables[@]}" ;;
    *) echo "unknown data set: $name" >&2; exit 2 ;;
  esac
done
