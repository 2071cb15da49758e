"""The app's pages, one to a file. Streamlit runs each as a script, once `shell` has an audit ready."""
