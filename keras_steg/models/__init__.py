"""The zoo. Every builder works with no argument, and every model takes raw payloads."""

from keras_steg.models.amr_net import build_amr_net
from keras_steg.models.bilstm_cnn import build_bilstm_cnn
from keras_steg.models.bit_net import build_bit_net
from keras_steg.models.classical.amr import build_pitch_differences, build_pulse_pairs
from keras_steg.models.classical.correlation_networks import build_ccn, build_ensemble, build_ss_qccn
from keras_steg.models.classical.idc import build_idc
from keras_steg.models.cmferm import build_cmferm
from keras_steg.models.csw import build_csw
from keras_steg.models.eqvs import build_eqvs
from keras_steg.models.excitation_net import build_excitation_net
from keras_steg.models.fcem import build_fcem
from keras_steg.models.fsm import build_fsm
from keras_steg.models.lookup_net import build_lookup_net
from keras_steg.models.registry import ARCHITECTURES, register
from keras_steg.models.residual_net import build_residual_net
from keras_steg.models.rnn_sm import build_rnn_sm, build_rnn_sm_pruned
from keras_steg.models.sffn import build_sffn

__all__ = [
    "ARCHITECTURES",
    "build_amr_net",
    "build_bilstm_cnn",
    "build_bit_net",
    "build_ccn",
    "build_cmferm",
    "build_csw",
    "build_ensemble",
    "build_eqvs",
    "build_excitation_net",
    "build_fcem",
    "build_fsm",
    "build_idc",
    "build_lookup_net",
    "build_pitch_differences",
    "build_pulse_pairs",
    "build_residual_net",
    "build_rnn_sm",
    "build_rnn_sm_pruned",
    "build_sffn",
    "build_ss_qccn",
    "register",
]
